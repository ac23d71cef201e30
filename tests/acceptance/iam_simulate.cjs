// For each line of standard input, a JSON array of simulations, prints a line with iam-simulate's decisions.
const { createInterface } = require("node:readline");
const { anonymousPrincipal, runSimulation } = require("@cloud-copilot/iam-simulate");

async function decide(simulation) {
  simulation.request.principal ??= anonymousPrincipal;
  const result = await runSimulation({ serviceControlPolicies: [], resourceControlPolicies: [], ...simulation }, {});
  return { result: result.overallResult ?? result.errors, ignored: result.result?.ignoredContextKeys ?? [] };
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    const decisions = [];
    for (const simulation of JSON.parse(line)) decisions.push(await decide(simulation));
    console.log(JSON.stringify(decisions));
  }
}

main();
