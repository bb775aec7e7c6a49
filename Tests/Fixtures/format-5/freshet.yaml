keep: never
defaults: {refresh: never}
jobs:
  orders:
    from: http://fixture.test/orders.json
    table: orders
    key: id
    history: true
    cursor: {field: updated, param: since}
    every: 1m..1h
  places: {from: "http://fixture.test/places.csv", table: places, every: 1h}
  parts: {from: [served/orders.json, served/places.csv], table: parts, source_column: source, cron: "0 3 * * *"}
  readings: {run: [cat, served/places.csv], table: readings, append: at}
  copies: {manifest: "http://fixture.test/list.txt", folder: copies, delete_missing: true}
  greeting: {run: echo hello, changed: output, after: orders, on_change: exit 4}
  broken: {run: echo oh dear >&2; exit 3}
