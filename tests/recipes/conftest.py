import polars as pl
import pytest

from harness.questions.recipes.build import build_questions


@pytest.fixture
def build(tmp_path):
    """Builds a recipe from its text and its files, and gives the questions by id."""

    def run(recipe, files=None, data=None, **options):
        for name, content in (files or {}).items():
            if isinstance(content, str):
                (tmp_path / name).write_text(content, encoding="utf-8")
            else:
                pl.DataFrame(content).write_csv(tmp_path / name)
        (tmp_path / "mine.toml").write_text(recipe, encoding="utf-8")
        questions = build_questions(tmp_path / "mine.toml", data, **options)
        return {row["question_id"]: row for row in questions.iter_rows(named=True)}

    return run
