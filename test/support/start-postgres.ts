import { postgresUrl } from '../../tools/stack/clients.js';
import { startTemporary } from '../../tools/stack/temporary.js';

export default async function (project) {
  const { stack, dispose } = await startTemporary({ only: ['postgres'] });
  project.provide('postgres', postgresUrl(stack));
  return dispose;
}
