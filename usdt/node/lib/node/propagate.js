// Which hosts get a traceparent header. Recording must not change what third parties receive.
'use strict';

const LOOPBACK = /^(localhost|.+\.localhost|(::ffff:)?127(\.\d+){3}|::1)$/i;
/** A name or an IPv4 address, or an IPv6 one. */
const HOST_GLOB = /^([\w.*?-]+|[\da-f.*?]*(:[\da-f.*?]*){2,})$/i;

/** @param {string} host */
const bare = (host) => host.replace(/^\[(.*)\]$/, '$1').replace(/\.$/, '');

/** @param {string} globs */
function compile(globs) {
  const sources = [];
  for (const glob of globs.split(/[\s,]+/).filter(Boolean).map(bare)) {
    if (HOST_GLOB.test(glob)) {
      sources.push(glob.replaceAll('.', '\\.').replace(/\*+/g, '.*').replaceAll('?', '.'));
    } else {
      process.emitWarning(`TRACEPROBE_PROPAGATE: ${JSON.stringify(glob)} is left out: write a ` +
        'host with no scheme, port or path, such as *.internal', 'TraceprobeWarning');
    }
  }
  return new RegExp(`^(?!$)(${sources.join('|')})$`, 'i');
}

/**
 * @param {string | undefined} globs the value of TRACEPROBE_PROPAGATE
 * @returns {(host: string) => boolean}
 */
function compileHosts(globs) {
  const pattern = globs === undefined ? LOOPBACK : compile(globs);
  return (host) => pattern.test(bare(host));
}

module.exports = { compileHosts };
