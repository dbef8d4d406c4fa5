// Preloaded into a broker, it holds each request to the object store back. A proxy would take a share of the cores.
import { Agent } from 'node:http';

const delayMs = Number(process.env.SLOW_STORE_MS);
const { addRequest } = Agent.prototype;

Agent.prototype.addRequest = function (...given) {
  setTimeout(() => addRequest.apply(this, given), delayMs);
};
