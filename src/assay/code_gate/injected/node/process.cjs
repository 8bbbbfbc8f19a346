// Restores the environment of the test process, and limits its lifetime.
const { Worker } = require("node:worker_threads");
const { plan } = require("./plan.cjs");

// A node that a test starts must not report as this one.
exports.restoreEnvironment = () => {
  for (const [name, value] of Object.entries(plan.environment)) {
    if (value === null) delete process.env[name];
    else if (name !== "PATH") process.env[name] = value;
  }
};

// The watchdog is another thread, since an endless loop keeps this one's timers from firing.
exports.limitLifetime = () => {
  if (!plan.lifetime) return;
  const watchdog = `setTimeout(() => process.kill(process.pid, "SIGKILL"), ${plan.lifetime * 1000})`;
  new Worker(watchdog, { eval: true, execArgv: [], env: {} }).unref();
};
