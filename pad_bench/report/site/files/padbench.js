// Sorts a table by the column whose header is pressed. Cells without a value stay last.
const UNITS = { k: 1e3, M: 1e6, min: 60, h: 3600 };

// Returns a number for a numeric cell such as "!2.5", "35k" or "17 min", null for a cell without
// a value, and otherwise the text.
function valueOf(cell) {
  const text = cell.textContent.trim();
  if (["", "-", "n/a", "floor"].includes(text)) return null;
  const match = text.match(/^[*!]?(-?[\d.]+)\s*(k|M|min|h)?/);
  return match && !cell.matches(".text") ? match[1] * (UNITS[match[2]] ?? 1) : text;
}

// `sign` is 1 to sort in ascending order, and -1 for descending order.
function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "number" && typeof b === "number") return sign * (a - b);
  return sign * String(a).localeCompare(String(b), "en", { numeric: true });
}

for (const header of document.querySelectorAll("thead th")) {
  const table = header.closest("table");
  if (table.tBodies[0].rows.length < 2) continue;
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  button.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const value = (row) => valueOf(row.cells[header.cellIndex]);
    const rows = [...table.tBodies[0].rows].sort((a, b) => compare(value(a), value(b), sign));
    table.tBodies[0].append(...rows);
  });
}
