import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';

async function nextPacket(socket) {
  const [packet] = await once(socket, 'data');
  return packet;
}

async function greetHttp(socket) {
  const head = String(await nextPacket(socket));
  const password = /^proxy-authorization: Basic (\S+)/im.exec(head)?.[1];
  socket.write('HTTP/1.1 200 OK\r\n\r\n');
  return [head.split(' ')[1], password && atob(password)].filter(Boolean).join(' as ');
}

/** SOCKS 5 with no password, for a destination that is given by name. */
async function greetSocks(socket) {
  await nextPacket(socket);
  socket.write(Buffer.from([5, 0]));
  const packet = await nextPacket(socket);
  socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  const isByName = packet[3] === 3;
  const host = isByName ? String(packet.subarray(5, -2)) : 'an address';
  return `${host}:${packet.readUInt16BE(packet.length - 2)}`;
}

/**
 * An `http`, `https` or `socks5` proxy. It notes where each client asks to go, and takes them all
 * to one port on loopback. `pair` is the certificate of an `https` one.
 */
export async function startTunnel(scheme, port, pair) {
  const asked = [];
  const sockets = new Set();
  async function accept(socket) {
    sockets.add(socket.on('error', () => undefined));
    asked.push(await (scheme === 'socks5' ? greetSocks(socket) : greetHttp(socket)));
    const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    sockets.add(upstream);
    socket.pipe(upstream).pipe(socket);
  }
  const server = scheme === 'https' ? createTlsServer(pair, accept) : createServer(accept);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  return {
    address,
    url: `${scheme}://localhost:${server.address().port}`,
    asked,
    stop() {
      server.close();
      sockets.forEach((socket) => socket.destroy());
    },
  };
}
