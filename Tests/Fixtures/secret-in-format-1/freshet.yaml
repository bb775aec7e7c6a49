jobs:
  orders:
    from: http://fixture.test/orders.json
    params: {api_key: "${API_KEY}"}
    table: orders
    key: id
    cursor: {field: updated, param: since}
    refresh: never
