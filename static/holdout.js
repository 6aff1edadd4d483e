for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

// While the reserve is being scored, look again, ever less often, until the verdict is there.
async function awaitVerdict(wait) {
  await new Promise((resume) => setTimeout(resume, wait));
  const text = await fetch(location.href).then((answer) => answer.text(), () => null);
  const page = text && new DOMParser().parseFromString(text, "text/html");
  if (page?.querySelector(".verdict:not([data-deciding])")) location.reload();
  else awaitVerdict(Math.min(wait * 1.5, 10_000));
}

if (document.querySelector("[data-deciding]")) awaitVerdict(300);

// Once a choice changes, the preview no longer shows what it would import.
document.querySelector("[data-reading]")?.addEventListener("change", () => {
  document.querySelector("[data-preview]")?.remove();
});
