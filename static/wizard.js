// Keeps the forecast in step with the split and the looks. Without this, a button does it.
const form = document.getElementById("review");
const forecast = document.getElementById("forecast");
let latest;

async function update() {
  latest?.abort();
  latest = new AbortController();
  const body = new URLSearchParams(new FormData(form));
  body.set("action", "forecast");
  forecast.classList.add("stale");
  try {
    const response = await fetch(location.href, { method: "POST", body, signal: latest.signal });
    if (!response.ok || response.redirected) return;
    forecast.innerHTML = await response.text();
    forecast.classList.remove("stale");
  } catch {
    // A later change took over, or the server is away: the figures stay greyed.
  }
}

if (forecast) {
  document.getElementById("terms").addEventListener("change", update);
  document.getElementById("update").addEventListener("click", (event) => {
    event.preventDefault();
    update();
  });
}
