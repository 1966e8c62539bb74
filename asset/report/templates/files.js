
// The page gives its figures and tables from within, so that they come along when it is mailed.

for (const link of document.querySelectorAll("figure a[download]")) {
  Object.assign(link, { href: link.closest("figure").querySelector("img").src, hidden: false });
}

for (const link of document.querySelectorAll("a[data-table]")) {
  inflate(link.dataset.table).then(bytes => (link.href = URL.createObjectURL(new Blob([bytes], { type: "text/csv" }))));
}
