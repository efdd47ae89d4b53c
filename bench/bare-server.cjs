// The ceiling: a node:https server that only parses a review and allows it.
const { readFileSync } = require('node:fs');
const { createServer } = require('node:https');

// At `/patcher` it also puts a finalizer back, which shows what a patch costs the API server.
const operation = {
  op: 'add',
  path: '/metadata/finalizers',
  value: ['backup.example.com/snapshot'],
};
const PATCH = Buffer.from(JSON.stringify([operation])).toString('base64');

function answerTo(url, uid) {
  if (!url.startsWith('/patcher')) return { uid, allowed: true };
  return { uid, allowed: true, patchType: 'JSONPatch', patch: PATCH };
}

const options = {
  cert: readFileSync(process.env.SSL_CERT_PATH),
  key: readFileSync(process.env.SSL_KEY_PATH),
  // As the guard's. With Node's 5 s, it may close a connection that the API server is about to use.
  keepAliveTimeout: 120_000,
};

createServer(options, (request, response) => {
  const chunks = [];
  request
    .on('data', (chunk) => chunks.push(chunk))
    .on('end', () => {
      const { uid } = JSON.parse(Buffer.concat(chunks).toString()).request;
      response.setHeader('content-type', 'application/json');
      response.end(
        JSON.stringify({
          apiVersion: 'admission.k8s.io/v1',
          kind: 'AdmissionReview',
          response: answerTo(request.url, uid),
        }),
      );
    });
}).listen(Number(process.env.PORT), '127.0.0.1');
