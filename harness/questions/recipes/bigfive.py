"""The Big Five recipe is written for the release of about 2012. This adapts it to the release of 2018."""

from msgspec.structs import replace

from harness.questions.recipes.recipe import Recipe
from harness.questions.recipes.sources import DataFolder

_FILE = "IPIP-FFM-data-8Nov2018/data-final.csv"
_SCALES = {"E": "EXT", "N": "EST", "A": "AGR", "C": "CSN", "O": "OPN"}  # the same items, with the same key


def for_release(recipe: Recipe, folder: DataFolder) -> Recipe:
    """The recipe for the release that `folder` holds; if it holds both, for 2012, as in the shipped bank."""
    answers = recipe.tables["answers"]
    if folder.find(answers.files[0]) or not folder.find(_FILE):
        return recipe
    items = {f"{old}{item}": f"{new}{item}" for old, new in _SCALES.items() for item in range(1, 11)}
    answers = replace(
        answers,
        files=[_FILE],
        url="https://openpsychometrics.org/_rawdata/IPIP-FFM-data-8Nov2018.zip",
        rows={},
        columns=items | answers.columns,
        where=f"IPC == 1 and {answers.where}",  # as the codebook advises: one record from the address
    )
    return replace(recipe, tables={"answers": answers}, words={"period": "in 2016-2018"}, keep=[])
