// A click on a heading sorts the table by it, and another turns it round. Empty cells go last.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    const body = document.querySelector("tbody");
    const rows = Array.from(body.rows, (row) => ({ row, text: row.cells[heading.cellIndex].textContent }));
    const areNumbers = rows.every(({ text }) => !Number.isNaN(Number(text)));
    const order = areNumbers ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    rows.sort((a, b) => (a.text === "") - (b.text === "") || sign * order(a.text, b.text));
    body.replaceChildren();
    for (const { row } of rows) body.append(row);
  });
}
