// Sorts the tables and runs the evidence browser. Text reaches the page only as text nodes.
"use strict";

const PAGE_SIZE = 20;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Calls sort(column, sign) when a heading is pressed; a second press reverses the order. */
function onSort(table, sort) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const ascending = heading.getAttribute("aria-sort") !== "ascending";
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    sort(column, ascending ? 1 : -1);
  }));
}

/** Missing values come last in either order. */
function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : (a > b) - (a < b));
}

function cellValue(cell) {
  const { value } = cell.dataset;
  return value ? Number(value.replace("inf", "Infinity")) : cell.textContent || null;
}

for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0];
  onSort(table, (column, sign) => body.append(
    ...[...body.rows].sort((a, b) => compare(cellValue(a.cells[column]), cellValue(b.cells[column]), sign)),
  ));
}

// The evidence browser

function number(value) {
  if (value === null) return "–";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return value.toLocaleString("en", size < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
}
const percent = (share) => (share === null ? "–" : `${number(Math.round(100 * share))}%`);

const COLUMNS = [
  { title: "Question", key: "title" },
  { title: "Dataset", key: "dataset" },
  { title: "Truth", key: "truth", format: number },
  { title: "Median answer", key: "median", format: number },
  { title: "Median error", key: "error", format: percent },
  { title: "Covered", key: "coverage", format: percent },
  { title: "Invalid", key: "invalid", format: number },
];

const data = JSON.parse(byId("data").textContent);
const questions = data.questions.map((row) => ({ ...row, title: row.question || row.question_id, answers: [] }));
for (const [index, arm, outcome, reason, value, lower, upper, text] of data.answers) {
  const cause = outcome === "ok" ? "" : [outcome, reason].filter(Boolean).join(": ");
  questions[index].answers.push({ arm: data.arms[arm], cause, value, lower, upper, text });
}
let page = 0;

function shownAnswers(question) {
  const cause = byId("cause").value;
  return question.answers.filter((answer) => !cause || answer.cause === cause);
}

function matches(question) {
  const dataset = byId("dataset").value;
  const words = byId("find").value.toLowerCase().split(/\s+/).filter(Boolean);
  const answers = shownAnswers(question);
  if ((dataset && question.dataset !== dataset) || !answers.length) return false;
  if (!words.length) return true;
  const text = [question.title, question.question_id, ...answers.map((answer) => answer.text)].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

/** The range of a question's axis. A few wild answers run off its ends rather than squeeze the rest. */
function axisRange(question) {
  const valid = question.answers.filter((answer) => !answer.cause);
  const sorted = (key) => valid.map((answer) => answer[key]).sort((a, b) => a - b);
  const wild = Math.floor(valid.length / 20);
  const ends = [sorted("lower")[wild], sorted("upper").at(-1 - wild), question.truth].filter(Number.isFinite);
  return [Math.min(...ends), Math.max(...ends)];
}

function track(answer, truth, [low, high]) {
  const place = (x) => Math.min(100, Math.max(0, high > low ? 3 + (94 * (x - low)) / (high - low) : 50));
  const mark = (name, from, to) => {
    const made = element("i", name);
    made.style.left = `${place(from)}%`;
    if (to !== undefined) made.style.width = `${place(to) - place(from)}%`;
    return made;
  };
  const missed = truth !== null && (truth < answer.lower || truth > answer.upper);
  const marks = [mark("interval", answer.lower, answer.upper), mark("value", answer.value)];
  return element("span", missed ? "track miss" : "track", ...marks, truth === null ? "" : mark("truth", truth));
}

function repliesRow(question) {
  const range = axisRange(question);
  const replies = shownAnswers(question).map((answer) => {
    const triplet = `${number(answer.value)} [${number(answer.lower)}, ${number(answer.upper)}]`;
    const shown = answer.cause
      ? [element("span", "cause", answer.cause)]
      : [track(answer, question.truth, range), element("span", "number", triplet)];
    const summary = element("summary", "", element("span", "", answer.arm), ...shown);
    return element("details", "", summary, element("pre", "", answer.text || "(no text)"));
  });
  const truth = question.truth === null ? "" : `The upright line is the truth, ${number(question.truth)}. `;
  const unit = question.unit ? `Unit: ${question.unit}. ` : "";
  const key = element("p", "caption", `${question.question_id}. ${unit}${truth}Press an answer to read the reply.`);
  const cell = element("td", "", key, ...replies);
  cell.colSpan = COLUMNS.length;
  return element("tr", "replies", cell);
}

function questionRow(question) {
  const opener = element("button", "", question.title);
  const cells = COLUMNS.slice(1).map(({ key, format }) =>
    element("td", format && "number", format ? format(question[key]) : question[key]));
  const row = element("tr", "question", element("td", "", opener), ...cells);
  opener.setAttribute("aria-expanded", false);
  row.addEventListener("click", () => {
    const open = opener.getAttribute("aria-expanded") === "true";
    opener.setAttribute("aria-expanded", !open);
    if (open) row.nextSibling.remove();
    else row.after(repliesRow(question));
  });
  return row;
}

function show(newPage) {
  page = newPage;
  const found = questions.filter(matches);
  const first = page * PAGE_SIZE;
  const last = Math.min(first + PAGE_SIZE, found.length);
  byId("questions").tBodies[0].replaceChildren(...found.slice(first, last).map(questionRow));
  byId("position").textContent = found.length ? `${first + 1}–${last} of ${found.length}` : "No question matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = last === found.length;
}

function offer(id, values) {
  for (const value of [...new Set(values)].filter(Boolean).sort()) byId(id).add(new Option(value, value));
}

byId("questions").tHead.rows[0].append(
  ...COLUMNS.map(({ title, format }) => element("th", format && "number", element("button", "", title))),
);
onSort(byId("questions"), (column, sign) => {
  const { key } = COLUMNS[column];
  questions.sort((a, b) => compare(a[key], b[key], sign));
  show(0);
});
offer("dataset", questions.map((question) => question.dataset));
offer("cause", questions.flatMap((question) => question.answers.map((answer) => answer.cause)));
for (const id of ["find", "dataset", "cause"]) byId(id).addEventListener("input", () => show(0));
byId("previous").addEventListener("click", () => show(page - 1));
byId("next").addEventListener("click", () => show(page + 1));
show(0);
