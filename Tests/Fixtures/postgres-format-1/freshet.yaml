defaults: {refresh: never, database: "${DATABASE_URL}"}
jobs:
  orders:
    from: http://fixture.test/orders.json
    tables:
      shop.orders: {key: id, history: true}
      shop.tags: {parent: shop.orders, records: tags}
    cursor: {field: updated, param: since}
  places: {from: "http://fixture.test/places.csv", table: places}
  tapped: {tap: [sh, tap.sh]}
