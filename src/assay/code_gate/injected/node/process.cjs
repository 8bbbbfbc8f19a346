// Restores the environment of the test process.
const { plan } = require("./plan.cjs");

// A node that a test starts must not report as this one.
exports.restoreEnvironment = () => {
  for (const [name, value] of Object.entries(plan.environment)) {
    if (value === null) delete process.env[name];
    else if (name !== "PATH") process.env[name] = value;
  }
};
