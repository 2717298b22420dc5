import { loadPolicy } from '../files/policy-file.js';
import { connect, type KubeClient } from '../kube/client.js';
import { type InstallState, known, readInstall, readNamespaceLabels } from '../kube/install-state.js';
import { type ProbeResult, type Route, sendProbe } from '../kube/probe.js';
import { InputError, messageOf } from '../model/errors.js';
import type { Labels } from '../model/kubernetes.js';
import { type Check, diagnose, selectsNamespace, webhooksOf } from './doctor-checks.js';
import { type Dependents, findDependents } from './doctor-dependents.js';
import { formatDoctor } from './doctor-text.js';
import type { CommonOptions } from './options.js';

/** In the order of the registrations. */
const ROUTES = ['mutate', 'validate'] as const;

/** `called` is null where the dry run could not show it. */
interface RouteReport {
  readonly called: boolean | null;
  readonly answer: string | null;
}

/** What `-o json` prints. */
export interface DoctorReport extends Dependents {
  readonly called: boolean | null;
  readonly cause: string | null;
  readonly checks: readonly Check[];
  readonly dryRun: { readonly namespace: string } & Readonly<Record<Route, RouteReport>>;
}

/** Returns the exit status. */
export async function runDoctor(options: CommonOptions): Promise<number> {
  if (options.cluster)
    throw new InputError('doctor needs a live cluster; --cluster files cannot show a call');
  const policy = await loadPolicy(options.policy);
  const client = connect(options);
  if (!client) throw new InputError('no cluster is configured; pass --kubeconfig or set KUBECONFIG');
  // Fails once and clearly if the cluster is unreachable or refuses the credentials.
  await client.request('GET', '/api').catch((error: unknown) => {
    throw error instanceof InputError ? error : new InputError(`${client.server}: ${messageOf(error)}`);
  });

  const state = await readInstall(client);
  const candidates = options.namespace ? [options.namespace] : [client.namespace, 'default', 'kube-system'];
  const names = [...new Set(candidates)].filter((name) => name !== undefined);
  const labels = new Map<string, Labels>();
  for (const name of new Set([...names, 'kube-system']))
    labels.set(name, await readNamespaceLabels(client, name));

  const { namespace, result } = await probeFirst(client, covered(names, labels, state), state);
  const { checks, cause } = diagnose(state, labels, namespace, Date.now());
  const { called, refusal, ...routes } = interpret(result, state);
  const report: DoctorReport = {
    called,
    cause: called ? null : explain(called, cause, refusal),
    checks,
    dryRun: { namespace, ...routes },
    ...(await findDependents(client, policy.kinds)),
  };
  process.stdout.write(
    options.output === 'json' ? `${JSON.stringify(report, null, 2)}\n` : formatDoctor(report),
  );
  if (called === null)
    throw new InputError(`could not make a dry run in namespace ${namespace}; try another with -n`);
  return called ? 0 : 1;
}

/** The namespaces that the webhooks should see, or else the first, so that the report can say that they do not. */
function covered(
  names: readonly string[],
  labels: ReadonlyMap<string, Labels>,
  state: InstallState,
): string[] {
  const webhooks = webhooksOf(state);
  const seen = names.filter(
    (name) =>
      // The registrations may be unreadable, but they always skip this one.
      name !== state.service.namespace &&
      webhooks.every((webhook) => selectsNamespace(webhook, labels.get(name) ?? new Map())),
  );
  return seen.length > 0 ? seen : names.slice(0, 1);
}

/** Goes on to the next namespace where a dry run is refused, as by a quota or for lack of rights. */
async function probeFirst(
  client: KubeClient,
  [namespace = 'default', ...others]: readonly string[],
  state: InstallState,
) {
  const result = await sendProbe(client, namespace);
  for (const other of interpret(result, state).called === null ? others : []) {
    const retried = await sendProbe(client, other);
    if (interpret(retried, state).called !== null) return { namespace: other, result: retried };
  }
  return { namespace, result };
}

/** A webhook that fails closed refuses the dry run in its own name, which a hand-written registration chooses. */
function failedRoute(refusal: string | null, { registrations }: InstallState): Route | undefined {
  const [, name, detail = ''] = /failed calling webhook "([^"]+)"(.*)/.exec(refusal ?? '') ?? [];
  if (name === undefined) return undefined;
  const dialled = ROUTES.find((route) => detail.includes(`/${route}?`));
  const owners = ROUTES.filter(
    (route, index) =>
      name === `${route}.foothold.dev` ||
      known(registrations[index])?.webhooks.some((webhook) => webhook.name === name),
  );
  if (owners.length === 1) return owners[0];
  return owners.length > 0 || name.includes('foothold') ? (dialled ?? owners[0]) : undefined;
}

function interpret(
  { answers, refusal }: ProbeResult,
  state: InstallState,
): Record<Route, RouteReport> & { called: boolean | null; refusal: string | null } {
  const failed = failedRoute(refusal, state);
  const route = (name: Route): RouteReport => {
    const answer = answers[name] ?? null;
    // Another refusal may have come before the API server got to this route.
    const unknown = answer === null && refusal !== null && failed !== name;
    return { called: unknown ? null : answer !== null, answer };
  };
  const [mutate, validate] = [route('mutate'), route('validate')];
  const called =
    mutate.called === false || validate.called === false ? false : mutate.called && validate.called;
  return { called, refusal, mutate, validate };
}

function explain(called: false | null, cause: string, refusal: string | null): string {
  if (refusal === null) return cause;
  return called === null ? refusal : `${cause}. The API server says: ${refusal}`;
}
