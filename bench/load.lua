-- For wrk: posts the lines of a file in turn, and counts the answers that lack the expected text.
local requests, position, threads = {}, 0, {}
local expected
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  expected = args[2]
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function response(status, headers, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.timeout
    + threads[1]:get("wrong")
  io.write(string.format('{"rate":%f,"p99":%f,"max":%f,"requests":%d,"failures":%d}\n',
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, latency.max / 1000,
    summary.requests, failures))
end
