// Sends the page's forms in the background, and swaps in the parts of the answer that are marked
// data-part. The answer is the very page that a browser without scripts would show.
const FIRST_WAIT = 250, LONGEST_WAIT = 10_000;
const part = (id, page = document) => page.getElementById(id);
let timer, busy = false, turn = 0;

// A hold-out's only look closes the release, which changes more than the parts.
const hasClosed = (page) => part("file") && !part("file", page);

function swap(page, { keep = [] } = {}) {
  for (const old of document.querySelectorAll("[data-part]")) {
    const fresh = part(old.id, page);
    if (!fresh || keep.includes(old.id)) continue;
    for (const fallback of fresh.querySelectorAll("noscript")) fallback.remove();
    old.replaceChildren(...fresh.childNodes);
  }
}

function watch(wait = FIRST_WAIT) {
  clearTimeout(timer);
  if (!part("awaited").textContent) return;
  timer = setTimeout(async () => {
    const asked = turn;
    const text = await fetch(location.href).then((answer) => answer.text(), () => "");
    if (asked !== turn) return; // a form was sent meanwhile, and its answer is newer
    const page = new DOMParser().parseFromString(text, "text/html");
    const awaited = part("awaited", page);
    if (awaited && awaited.textContent !== part("awaited").textContent) {
      if (hasClosed(page)) return location.reload();
      // A check's problems and the choice of a column are in no later answer, so they stay.
      swap(page, { keep: part("result", page).children.length ? ["column"] : ["column", "result"] });
    }
    watch(Math.min(wait * 1.3, LONGEST_WAIT));
  }, wait);
}

function complain(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad" });
  notice.textContent = text;
  part("result").replaceChildren(notice);
  part("result").focus();
}

async function explain({ response, responseURL }, file) {
  try {
    await file?.slice(0, 1).arrayBuffer(); // a browser will not send a file edited since it was chosen
  } catch {
    part("file").value = "";
    return complain("The file has changed or moved since you chose it. Choose it again.");
  }
  if (responseURL.includes("?next=")) {
    return complain("You have been signed out. Reload this page to sign in again.");
  }
  // A page that was led back to says why in a notice, and an error page in its first paragraph.
  const said = response?.querySelector("main > .notice, main > p:not(.crumbs)")?.textContent;
  complain(said ?? "The server did not answer. Try again: a repeat never spends twice.");
}

function show(request, form, sent) {
  const page = request.response;
  if (!page || !part("result", page)) return explain(request, form.elements.file?.files[0]);
  const notices = [...page.querySelectorAll("main > .notice[role]:not(.success)")];
  history.replaceState(null, "", form.matches(".upload") && !request.responseURL.includes("?")
    ? `?${new URLSearchParams({ team: form.elements.team.value })}` : request.responseURL);
  if (hasClosed(page) && request.responseURL.includes("sent=")) return location.reload();
  swap(page);
  // Sent again with its old token, a form would count as a double click.
  const token = page.querySelector("[name=csrfmiddlewaretoken]");
  if (token) form.elements.csrfmiddlewaretoken.value = token.value;
  part("result").prepend(...notices);
  part("result").focus();
  if (form.matches(".upload") && request.responseURL.includes("sent=")) {
    // Whatever was chosen or typed during the upload is for the next attempt.
    const { file, note } = form.elements;
    if (file.files[0] === sent.file) file.value = "";
    if (note.value === sent.note) note.value = "";
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-live]")) return;
  event.preventDefault();
  if (busy) return;
  const input = form.elements.file, most = Number(input?.dataset.mostBytes);
  if (input?.files[0]?.size > most) return complain(`The file is over ${most / 1e6} MB.`);

  const request = new XMLHttpRequest(), bar = form.querySelector("progress");
  const sent = { file: input?.files[0], note: form.elements.note?.value };
  const setBusy = (on) => {
    busy = on;
    event.submitter?.setAttribute("aria-busy", on);
    if (bar) bar.hidden = !on;
  };
  request.upload.onprogress = ({ loaded, total }) => {
    if (loaded === total) bar?.removeAttribute("value"); // the server now reads it
    else bar?.setAttribute("value", loaded / total);
  };
  request.onloadend = () => {
    setBusy(false);
    show(request, form, sent);
    watch();
  };
  turn += 1;
  clearTimeout(timer);
  request.open("POST", form.action);
  request.responseType = "document";
  request.send(new FormData(form, event.submitter));
  setBusy(true);
});

// A column was chosen for one file, and may mean something else in the next.
const forgetColumn = () => part("column").replaceChildren();
part("file")?.addEventListener("change", forgetColumn);

// A file dropped anywhere on the page counts: a near miss would open it, and lose what was typed.
const zone = document.querySelector(".drop");
for (const kind of zone ? ["dragover", "dragleave", "drop"] : []) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", kind === "dragover");
    if (kind !== "drop") return;
    if (event.dataTransfer.files.length !== 1) return complain("Drop one file at a time.");
    part("file").files = event.dataTransfer.files;
    forgetColumn();
  });
}

watch();
