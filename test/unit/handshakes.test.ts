import { EventEmitter } from 'node:events';
import { HandshakeQueue, MAX_OPEN_CONNECTIONS } from '../../src/server/http/handshakes';
import { elapse, useFakeTime } from '../support/fake-time';

useFakeTime();

let started;
let queue;
let firstFew;
let startedAtOnce;
beforeEach(() => {
  started = [];
  queue = new HandshakeQueue((socket) => started.push(socket.name));
  firstFew = burst(25);
  startedAtOnce = started.splice(0);
});

function arrive(name, remoteAddress = 'first-server') {
  const socket = Object.assign(new EventEmitter(), { name, remoteAddress, destroyed: false });
  socket.destroy = () => {
    socket.destroyed = true;
    socket.emit('close');
  };
  queue.add(socket);
  return socket;
}
const burst = (count) => Array.from({ length: count }, (_, index) => arrive(index));

test('the first 25 connections wait for nothing', () => {
  expect(startedAtOnce).toHaveLength(25);
  for (const socket of firstFew) socket.destroy();
  burst(25);
  expect(started).toHaveLength(25);
});

test('after those, a lone connection waits for nothing', async () => {
  arrive('a');
  expect(started).toEqual(['a']);
  await elapse(10);
  arrive('b');
  expect(started).toEqual(['a', 'b']);
});

test('a burst gets one handshake every 10 ms, the newest first', async () => {
  burst(100);
  await elapse(30);
  expect(started).toEqual([0, 99, 98, 97]);
});

test("one API server's burst does not keep another out", async () => {
  arrive('before');
  arrive('other', 'second-server');
  burst(100);
  await elapse(20);
  expect(started).toEqual(['before', 'other', 99]);
});

test('a connection is closed only once its call must have timed out', async () => {
  const sockets = burst(2000);
  const closed = () => sockets.filter((socket) => socket.destroyed).length;
  await elapse(9500);
  expect(closed()).toBe(0);
  await elapse(600);
  expect([started.length, closed()]).toEqual([975, 1025]);
});

test('one that is reset while it waits is passed over', async () => {
  const [, , reset] = burst(3);
  reset.emit('error', new Error('read ECONNRESET'));
  await elapse(50);
  expect(started).toEqual([0, 1]);
});

test('past the limit on open connections, a new one waits until another closes', async () => {
  const room = MAX_OPEN_CONNECTIONS - firstFew.length;
  for (let index = 0; index < room; index++) {
    arrive(index);
    jest.advanceTimersByTime(10);
  }
  arrive('late');
  await elapse(100);
  expect(started).toHaveLength(room);
  firstFew[0].destroy();
  await elapse(10);
  expect(started.at(-1)).toBe('late');
});
