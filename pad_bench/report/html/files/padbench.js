// Adds what needs a script: sorting tables and copying commands. A page is complete without it.

// Returns a cell's number if it has one, null if it is empty, and otherwise its text.
function valueOf(cell) {
  if ("sort" in cell.dataset) return Number(cell.dataset.sort);
  const text = cell.textContent.trim();
  return ["", "-", "n/a", "floor"].includes(text) ? null : text;
}

// `sign` is 1 for ascending order, and -1 for descending order. Empty cells stay last.
function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "number" && typeof b === "number") return sign * (a - b);
  return sign * String(a).localeCompare(String(b), "en", { numeric: true });
}

for (const header of document.querySelectorAll("table.sortable th")) {
  const [body] = header.closest("table").tBodies;
  const button = document.createElement("button");
  button.append(header.querySelector(".title"));
  header.prepend(button);
  button.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const value = (row) => valueOf(row.cells[header.cellIndex]);
    body.append(...[...body.rows].sort((a, b) => compare(value(a), value(b), sign)));
  });
}

for (const command of document.querySelectorAll(".command pre")) {
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.ariaLive = "polite";
  command.after(button);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that is served without HTTPS.
      getSelection().selectAllChildren(command);
      button.textContent = "Selected";
    }
  });
}
