// Fills in a model file's hash without sending the file. Browsers hash only on HTTPS and loopback.
const digestField = document.getElementById("id_model_digest");
if (digestField && crypto.subtle) {
  const hasher = document.getElementById("hasher").content.firstElementChild.cloneNode(true);
  digestField.parentElement.append(hasher);
  hasher.addEventListener("change", async ({ target: { files: [file] } }) => {
    if (!file) return;
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    digestField.value = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  });
}
