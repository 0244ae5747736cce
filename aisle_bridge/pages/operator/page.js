// Polls the bridge and shows its answer. Everything from the bridge is set as text, never as HTML.

const POLL_MS = 150;
const LOST_MS = 750; // an answer to a request older than this shows nothing about the present
const SETTLE_MS = 1000; // Approve waits this long on a card that is new or has moved, so no click lands on another
const NOTICE_MS = 6000;

const $ = (selector, within = document) => within.querySelector(selector);
const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
const cards = new Map();
let view = null;
let askedAt = -Infinity;
let needsToken = false;
let shownReceipts = "";
let noticeTimer;

const token = () => $("#token").value.replace(/[^!-~]/g, ""); // a header cannot hold what a paste may bring along
const isLive = () => performance.now() - askedAt < LOST_MS;

function show(element, text, tone) {
  if (element.textContent !== text) element.textContent = text; // rewriting it would end the reader's selection
  element.classList.toggle("good", tone === "good");
  element.classList.toggle("bad", tone === "bad");
}

// A notice that is bad stays until the next one.
function notify(text, tone) {
  clearTimeout(noticeTimer);
  show($("#notice"), text, tone === "bad" ? tone : undefined);
  $("#notice").hidden = false;
  if (tone !== "bad") noticeTimer = setTimeout(() => ($("#notice").hidden = true), NOTICE_MS);
}

async function call(path, body, timeoutMs) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "content-type": "application/json", ...(token() && { authorization: `Bearer ${token()}` }) },
    cache: "no-store",
    signal: AbortSignal.timeout(timeoutMs),
  });
  return [response, await response.json()];
}

async function act(path, body) {
  try {
    const requester = { kind: "operator", id: $("#operator").value.trim() || "page" };
    const [response, reply] = await call(path, { ...body, requester }, 5000);
    notify(reply.message, response.ok ? "good" : "bad");
  } catch {
    notify("The bridge did not answer, so it is not known whether this was done.", "bad");
  }
}

async function stop() {
  const otherwise = "Use the robot's own emergency stop.";
  // The request is never given up early: a bridge that is only slow must still get it.
  const late = setTimeout(notify, LOST_MS, `The stop is NOT confirmed. ${otherwise}`, "bad");
  try {
    const [response, reply] = await call("/api/runtime/emergency-stop", {}, 60000);
    if (response.ok) notify(reply.message);
    else notify(`NOT stopped. ${reply.message} ${otherwise}`, "bad");
  } catch {
    notify(`The stop is NOT confirmed. ${otherwise}`, "bad");
  } finally {
    clearTimeout(late);
  }
}

function headline(live) {
  if (needsToken) return ["Enter the token to see the robot", "bad"];
  if (!live) return [view || performance.now() > LOST_MS ? "The bridge is not answering" : "Connecting…", "bad"];
  const { status, stop_latched: latched, moving, mode } = view.health;
  if (status.startsWith("stop-")) return ["A stop is owed: the robot may be moving", "bad"];
  if (latched) return ["Stopped and latched", "bad"];
  if (status !== "ok" || view.fault) return ["Not ready", "bad"];
  return [moving ? "Moving" : mode === "read-only" ? "Read-only: it cannot move or stop the robot" : "Ready", "good"];
}

function showRobot(live) {
  const { health = {}, telemetry, tilt_deg: tilt, fault } = live ? view : {};
  const age = health.last_telemetry_age_ms;
  const fresh = age !== undefined && age <= view.freshness_ms;
  if (age === undefined) show($("#age"), live ? "none" : "unknown", "bad");
  else if (fresh) show($("#age"), `fresh, ${age} ms old`, "good");
  else show($("#age"), `STALE, ${(age / 1000).toFixed(1)} s old`, "bad");
  const current = fresh && telemetry;
  show($("#moving"), !live ? "unknown" : health.moving ? "commanded" : "none commanded");
  show($("#robot-mode"), current ? telemetry.mode : "unknown");
  show($("#tilt"), !current ? "unknown" : tilt === undefined ? "not reported" : `${tilt.toFixed(1)}°`);
  show($("#fault"), current ? (fault ?? "none") : "unknown", current && fault ? "bad" : undefined);
  show($("#bridge"), live ? `${health.link} link, ${health.mode}` : "unknown");
  show($("#detail"), health.detail ?? "");
  $("#detail").hidden = !health.detail;
  $("#release").hidden = !health.stop_latched;
  $("#release").disabled = !view?.is_operator;

  const rows = (current && $("#joints").open ? telemetry.joints : []).map((joint) => {
    const row = document.createElement("tr");
    for (const text of [joint.name, joint.position.toFixed(3), joint.torque.toFixed(1), joint.temperature ?? ""]) {
      row.insertCell().textContent = text;
    }
    return row;
  });
  $("#joints tbody").replaceChildren(...rows);
}

// A card never changes what it shows: a new dry-run of the same intent id gets a new card.
function makeCard({ dry_run: dryRun, motion }) {
  const card = fromTemplate("#intent");
  const { intent, prediction } = dryRun;
  const asked = { ...intent, dry_run_receipt_id: dryRun.dry_run_receipt_id };
  $("h3", card).textContent = motion[0].toUpperCase() + motion.slice(1);
  $(".who", card).textContent = `${intent.intent_id}, asked by ${intent.requested_by.kind} ${intent.requested_by.id}`;
  $(".summary", card).textContent = prediction?.summary ?? dryRun.summary;
  $(".unchecked", card).hidden = prediction !== undefined && prediction.method !== "kinematic";
  if (prediction?.area && prediction.path.length) drawPath($("svg", card), $("figcaption", card), prediction);
  else $("figcaption", card).textContent = "This dry-run has no path.";
  $(".approve", card).onclick = () => act("/api/intents/approve", asked);
  $(".refuse", card).onclick = () => act("/api/intents/refuse", asked);
  return { card };
}

function showWaiting(live) {
  const keyOf = ({ dry_run: run }) => JSON.stringify([run.dry_run_receipt_id, run.created_at_ms, run.intent]);
  const waiting = new Map((view?.waiting ?? []).map((each) => [keyOf(each), each]));
  for (const [key, { card }] of cards) {
    if (!waiting.has(key) && cards.delete(key)) card.remove();
  }
  $("#none-waiting").hidden = !live || waiting.size > 0;
  $("#more-waiting").hidden = !view?.more_waiting;
  for (const [key, each] of waiting) {
    if (!cards.has(key)) $("#waiting").append(cards.set(key, makeCard(each)).get(key).card);
    const shown = cards.get(key);
    const { card } = shown;
    if (shown.top !== card.offsetTop) Object.assign(shown, { top: card.offsetTop, since: performance.now() });
    const seconds = Math.max(0, Math.floor(each.expires_in_s));
    const expiry = each.approved ? `Approved. It may run within ${seconds} s.` : `The dry-run expires in ${seconds} s.`;
    show($(".expiry", card), live ? expiry : "Its state is unknown.", live && each.approved ? "good" : undefined);
    $(".refuse", card).disabled = !(live && view.is_operator);
    $(".approve", card).disabled =
      $(".refuse", card).disabled || each.approved || performance.now() - shown.since < SETTLE_MS;
  }
}

function receiptRow({ intent, verdict, status, outcome, bridge_error: error, end_pose: end, ...receipt }) {
  const row = fromTemplate("#receipt");
  const names = { WaitingForDryRun: "needs a dry-run", WaitingForApproval: "needs approval", ReadyForExecution: "approved" };
  const failed = status === "Denied" || status === "Failed";
  const ended = end && `Ended ${end.forward_m.toFixed(2)} m forward and ${end.left_m.toFixed(2)} m left.`;
  $("time", row).textContent = new Date(Number(receipt.started_at_ms)).toLocaleTimeString();
  show($("strong", row), outcome ?? (failed ? verdict.code : (names[status] ?? "done")), failed ? "bad" : undefined);
  $(".what", row).textContent = `${intent.capability.replace(/^control\.(high\.)?/, "")} · ${intent.intent_id}`;
  $(".why", row).textContent = [error ?? (failed && verdict.detail), ended].filter(Boolean).join(" ");
  return row;
}

function render() {
  const live = isLive();
  document.body.classList.toggle("lost", !live);
  show($("#status"), ...headline(live));
  if (view) show($("#name"), view.label);
  if (!token()) show($("#token-state"), "To approve, refuse or release, paste the state folder's operator.token.");
  else if (!live && !needsToken) show($("#token-state"), "The token cannot be checked now.");
  else if (live && view.is_operator) show($("#token-state"), "Accepted. It is kept only until this page closes.", "good");
  else show($("#token-state"), "This is not the operator's token.", "bad");
  showRobot(live);
  showWaiting(live);
  const receipts = JSON.stringify(view?.receipts ?? []);
  if (receipts !== shownReceipts) $("#receipts").replaceChildren(...(view?.receipts ?? []).map(receiptRow));
  shownReceipts = receipts;
}

async function poll() {
  let refusedToken = null;
  while (true) {
    const [sent, offered] = [performance.now(), token()];
    try {
      if (offered !== refusedToken) {
        const [response, reply] = await call("/api/operator", undefined, 2000);
        needsToken = response.status === 401;
        refusedToken = needsToken ? offered : null;
        if (response.ok) [view, askedAt] = [reply, sent];
        else if (!needsToken) notify(reply.message, "bad");
      }
    } catch {
      // `render` reports the silence.
    }
    render();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

$("#stop").onclick = stop;
$("#release").onclick = () => act("/api/runtime/release", {});
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), { capture: true });
addEventListener("visibilitychange", render);
setInterval(render, 100);
poll();
