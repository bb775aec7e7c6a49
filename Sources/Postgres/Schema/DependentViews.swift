import Model

/// PostgreSQL won't change the type of a column that a view uses. So such views are dropped and made again, in the
/// same transaction, with their owners, rights, options and comments.
struct DependentViews {
  private let table: PostgresTable

  /// Each after those that it reads.
  private let views: [Row]

  init(of table: PostgresTable, columns: [PostgresTable.Column]) throws {
    self.table = table
    let users: String =
      "pg_depend JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND pg_rewrite.oid = objid"
    views = try table.connection.rows(
      """
      WITH RECURSIVE found (id, depth) AS (
        SELECT ev_class, 1 FROM \(users) WHERE refobjid = \(table.id ?? 0) AND refobjsubid IN (\(columns.map { "\($0.number)" }.list))
        UNION SELECT ev_class, depth + 1 FROM found, \(users) WHERE refobjid = id AND ev_class <> id AND depth < 100)
      SELECT id::regclass::text AS name,
        relkind = 'v' AND relpersistence <> 't' AND NOT relhastriggers
          AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = id AND rulename <> '_RETURN')
          AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = id AND (attacl IS NOT NULL OR atthasdef))
          AND NOT EXISTS (SELECT FROM pg_seclabel WHERE objoid = id) AS plain,
        format('CREATE VIEW %s %s AS %s ALTER VIEW %1$s OWNER TO %4$s; COMMENT ON VIEW %1$s IS %5$L;',
          id::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(id), relowner::regrole,
          obj_description(id, 'pg_class'))
        || coalesce((
          SELECT string_agg(format('COMMENT ON COLUMN %s.%I IS %L;', id::regclass, attname, col_description(id, attnum)), '')
          FROM pg_attribute WHERE attrelid = id AND col_description(id, attnum) IS NOT NULL), '') AS definition,
        (SELECT string_agg(format('GRANT %s ON %s TO %s %s;', privilege_type, id::regclass, \(DependentViews.grantee),
            CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), '')
          FROM aclexplode(coalesce(relacl, acldefault('r', relowner)))) AS rights
      FROM (SELECT id, max(depth) AS depth FROM found GROUP BY id) AS view JOIN pg_class ON pg_class.oid = id ORDER BY depth, id
      """)
  }

  private static let grantee: String = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"

  func setAside(_ change: () throws -> Void) throws {
    for view in views.reversed() {
      guard view["plain"].isTrue else {
        throw PostgresError(
          kind: .config,
          message: "\(described(view)) is materialized, or has triggers, rules, defaults or rights on columns"
        )
      }
      try naming(view) { try table.changingDefinition("DROP VIEW \($0)") }
    }
    try change()
    for view in views {
      try naming(view) { name in
        try table.connection.execute(view["definition"].text ?? "")
        // Default privileges may have given it rights that it didn't have.
        let given: Stored = try table.connection.value(
          "SELECT string_agg(DISTINCT \(DependentViews.grantee), ', ') FROM pg_class, aclexplode(relacl) WHERE oid = \(name.literal)::regclass"
        )
        try table.connection.execute(
          "REVOKE ALL ON \(name) FROM \(given.text ?? "PUBLIC"); \(view["rights"].text ?? "")")
      }
    }
  }

  private func described(_ view: Row) -> String { "the view \((view["name"].text ?? "").excerpt(130))" }

  private func naming(_ view: Row, _ work: (_ name: String) throws -> Void) throws {
    do {
      try work(view["name"].text ?? "")
    } catch let error as PostgresError where error.isOfTheStatement {
      throw PostgresError(kind: .config, message: "\(described(view)) can't be made anew: \(error.message)")
    }
  }
}
