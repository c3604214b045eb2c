start((data) => {
  const run = index(data);
  const linked = () => /^#window=(\d+)$/.exec(location.hash)?.[1];
  const telling = run.verdicts.find((span) => span.scope) ?? run.verdicts.find((span) => span.verdict !== "clear");
  const first = Math.min(Number(linked() ?? telling?.start ?? 0), run.windows - 1);
  const show = explorer(byId("window"), run);
  let linking;
  const choose = timeline(byId("timeline"), run, first, (window) => {
    show(window);
    clearTimeout(linking); // browsers refuse many changes of address in a short time
    linking = setTimeout(() => history.replaceState(null, "", `#window=${window}`), 200);
  });
  show(first);
  addEventListener("hashchange", () => linked() && choose(Number(linked())));
  training(byId("training"), run);
  ledger(byId("ledger"), run, (window) => {
    choose(window);
    document.querySelector(".strip").focus();
  });
});
