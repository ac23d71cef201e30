// Filters the matrix and the findings. It only hides what the page already has.
"use strict";

// The storage and its status come before the clusters' cells.
const LEADING_CELLS = 2;

function setHidden(element, hidden) {
  if (element.hidden !== hidden) element.hidden = hidden;
}

// Gives a cell as many columns as are shown of those that it covers.
function setWidth(cell, width) {
  setHidden(cell, width === 0);
  if (width > 0 && cell.colSpan !== width) cell.colSpan = width;
}

function clusterCells(tr) {
  return [...tr.cells].slice(LEADING_CELLS).filter((cell) => cell.className !== "list");
}

function words(text) {
  return text.split(/\s+/).filter(Boolean);
}

function start(form, matrix) {
  const fields = form.elements;
  const selects = [fields.status, fields.code, fields.cluster];
  const columns = clusterCells(document.getElementById("columns"));
  const groups = document.getElementById("groups");
  const rows = [...matrix.querySelectorAll("tbody tr")].map((tr) => ({
    tr,
    article: document.getElementById(tr.id.replace("s", "f")),
    codes: words(tr.dataset.codes),
    uses: words(tr.dataset.uses).map(Number),
  }));

  function textOf(row) {
    const [storage, status] = row.tr.cells;
    const parts = [storage.title, storage.textContent, status.textContent];
    parts.push(...row.uses.map((column) => columns[column].title));
    for (const part of row.article?.querySelectorAll("p, li") ?? []) parts.push(part.textContent);
    return parts.join("\n").toLowerCase();
  }

  function matches(row, { text, status, code, cluster }) {
    return (
      (!status || row.tr.dataset.status === status) &&
      (!code || row.codes.includes(code)) &&
      // Any cluster may reach storage that was not checked in full.
      (!cluster || row.uses.includes(Number(cluster)) || "partial" in row.tr.dataset) &&
      text.every((word) => (row.text ??= textOf(row)).includes(word))
    );
  }

  // The cells of a row, each with the columns that it covers when none is hidden.
  function spansOf(row) {
    let end = 0;
    return (row.spans ??= clusterCells(row.tr).map((cell) => ({ cell, start: end, end: (end += cell.colSpan) })));
  }

  function showColumns(shown, visible) {
    const before = [0];
    columns.forEach((th, column) => {
      setHidden(th, !shown.has(column));
      before.push(before[column] + Number(shown.has(column)));
    });
    (groups ? clusterCells(groups) : []).forEach((th, group) => {
      setWidth(th, columns.filter((column) => !column.hidden && Number(column.dataset.group) === group).length);
    });
    for (const row of visible) {
      if (!row.spans && shown.size === columns.length) continue;
      for (const { cell, start, end } of spansOf(row)) setWidth(cell, before[end] - before[start]);
    }
    matrix.style.setProperty("--columns", shown.size);
    matrix.classList.toggle("few", shown.size <= Number(matrix.dataset.few));
    matrix.classList.toggle("many", shown.size > Number(matrix.dataset.many));
  }

  function showRows(visible) {
    for (const row of rows) {
      setHidden(row.tr, !visible.has(row));
      if (row.article) setHidden(row.article, !visible.has(row));
    }
    for (const body of matrix.tBodies) {
      const count = [...body.rows].filter((tr) => !tr.hidden).length;
      setHidden(body, count === 0);
      body.style.setProperty("--rows", count);
    }
    setHidden(document.querySelector("#reach .empty"), visible.size > 0);
    setHidden(document.querySelector("#findings .empty"), [...visible].some((row) => row.article));
  }

  function apply() {
    const [status, code, cluster] = selects.map((select) => select.value);
    const text = words(fields.text.value.toLowerCase());
    const terms = selects
      .filter((select) => select.value)
      .map((select) => `${select.labels[0].firstChild.data.toLowerCase()} ${select.selectedOptions[0].text}`);
    if (text.length > 0) terms.unshift(`search “${fields.text.value.trim()}”`);
    const isOn = terms.length > 0;

    const visible = rows.filter((row) => matches(row, { text, status, code, cluster }));
    const shown = new Set(isOn ? visible.flatMap((row) => row.uses) : columns.keys());
    if (cluster) shown.add(Number(cluster));
    showRows(new Set(visible));
    showColumns(shown, visible);

    const count = `${visible.length} of ${rows.length} pieces of storage, ${shown.size} of ${columns.length} clusters`;
    fields.shown.value = count;
    fields.clear.disabled = !isOn;
    for (const note of document.querySelectorAll(".filtered")) {
      note.textContent = `Filtered by ${terms.join(", ")}: ${count}.`;
      setHidden(note, !isOn);
    }
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  fields.clear.addEventListener("click", () => {
    form.reset();
    apply();
  });
  form.hidden = false;
  apply();
}

const filter = document.getElementById("filter");
if (filter) start(filter, document.getElementById("matrix"));
