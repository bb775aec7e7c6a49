import Model

/// The streams that a tap offers.
package struct Catalog {
  package struct Stream {
    fileprivate(set) var json: JSON
    fileprivate let isSDK: Bool

    /// The one that the tap's settings name for all streams.
    fileprivate let usualMethod: String?

    package var id: String { json["tap_stream_id"].string ?? json["stream"].string ?? "" }
    package var properties: [String] { json["schema"]["properties"].members.map(\.name) }
    package var isSupported: Bool { metadata["inclusion"].string != "unsupported" }
    package var isNested: Bool { metadata["parent-tap-stream-id"].string != nil }
    package var key: [String] {
      (values(of: "table-key-properties") + [metadata["view-key-properties"]]).map(\.strings).first {
        !$0.isEmpty
      } ?? []
    }
    package var replicationKey: String? {
      values(of: "replication-key").lazy.compactMap(\.string).first { !$0.isEmpty }
    }

    /// Nil if neither the tap nor the job says. With no method, the SDK goes by the key.
    package var isIncremental: Bool? {
      guard !methods.isEmpty else { return replicationKey != nil ? true : isSDK ? false : nil }
      return methods.contains { $0 != "FULL_TABLE" }
    }

    /// Whether it is read from a database's log of changes.
    var followsLog: Bool { methods.isEmpty ? usualMethod == "LOG_BASED" : methods.contains("LOG_BASED") }

    /// The SDK keeps a bookmark only by a key.
    var keepsNoPlace: Bool { isSDK && replicationKey == nil }

    /// The SDK heeds only the first.
    private var methods: ArraySlice<String> {
      let forced: JSON = metadata["forced-replication-method"]
      return (values(of: "replication-method").reversed() + [forced, forced["replication-method"]])
        .compactMap(\.string).filter { !$0.isEmpty }.prefix(isSDK ? 1 : .max)
    }

    /// What its messages and its bookmark may go by.
    var names: [String] { [id] + ["stream", "stream_alias"].compactMap { json[$0].string } }

    private var metadata: JSON {
      json["metadata"].elements.first { $0["breadcrumb"].elements.isEmpty }?["metadata"] ?? .null
    }

    /// Taps differ in which of two places they write and read these.
    private static let twins: [String: String] = [
      "replication-method": "replication_method", "replication-key": "replication_key",
      "table-key-properties": "key_properties",
    ]

    private func values(of name: String) -> [JSON] { [metadata[name], json[Stream.twins[name] ?? name]] }

    /// A mapping under a field's name is for that field.
    fileprivate mutating func apply(_ given: [JSON.Member]) throws(Failure) {
      for member in given {
        guard case .object(let inner) = member.value else {
          let name: String = member.name.replacing("_", with: "-")
          let known: String? = Stream.twins.keys.first { $0 == name || Stream.twins[$0] == member.name }
          try set(known ?? member.name, to: member.value)
          continue
        }
        try checkField(member.name)
        for value in inner { set(value.name, to: value.value, at: ["properties", member.name]) }
      }
      if given.contains(where: { $0.name.replacing("_", with: "-") == "replication-key" }),
        !given.contains(where: { $0.name.replacing("_", with: "-") == "replication-method" })
      {
        try set("replication-method", to: .string("INCREMENTAL"))
      }
    }

    /// Other taps than the SDK's may look in the schema, and may need every field to be selected.
    fileprivate mutating func select(_ isSelected: Bool) {
      set("selected", to: .bool(isSelected), at: [])
      guard !isSDK else { return }
      json = json.setting("schema.selected", to: .bool(isSelected))
      guard isSelected else { return }
      let entries: [JSON] = json["metadata"].elements.map { entry in
        let own: JSON = entry["metadata"]
        let isOpen: Bool =
          own["selected"] == .null && own["inclusion"].string != "unsupported"
          && own["selected-by-default"] != .bool(false)
        return isOpen ? entry.setting("metadata.selected", to: .bool(true)) : entry
      }
      json = json.setting("metadata", to: .array(entries))
    }

    /// Taps for databases refuse a stream that has no method.
    fileprivate mutating func assumeFullTable() {
      guard isIncremental == nil, usualMethod == nil, metadata["valid-replication-keys"].strings.isEmpty
      else { return }
      set("replication-method", to: .string("FULL_TABLE"), at: [])
    }

    private mutating func set(_ name: String, to written: JSON) throws(Failure) {
      let value: JSON = name == "replication-method" ? written.mappingStrings { $0.uppercased() } : written
      if name == "replication-key", let field: String = value.string { try checkField(field) }
      set(name, to: value, at: [])
      if let twin: String = Stream.twins[name] { json = json.setting(twin, to: value) }
    }

    private mutating func set(_ name: String, to value: JSON, at breadcrumb: [String]) {
      var entries: [JSON] = json["metadata"].elements
      let index: Int = entries.firstIndex { $0["breadcrumb"].strings == breadcrumb } ?? entries.count
      if index == entries.count { entries.append(JSON(["breadcrumb": breadcrumb])) }
      entries[index] = entries[index].setting(
        "metadata", to: entries[index]["metadata"].setting(name, to: value))
      json = json.setting("metadata", to: .array(entries))
    }

    private func checkField(_ name: String) throws(Failure) {
      // A tap may add fields of its own only once it reads.
      guard !properties.isEmpty, !properties.contains(name), !name.hasPrefix("_sdc_") else { return }
      throw Failure(
        .fetch, .config,
        "`metadata` names `\(name.excerpt())`, which is no field of the stream `\(id.excerpt())`",
        hint: properties.nearest(to: name).map { "did you mean `\($0.excerpt())`?" }
          ?? "it has \(properties.map { $0.excerpt() }.listed())")
    }
  }

  package private(set) var streams: [Stream]

  /// Whether the tap is built on Meltano's SDK.
  let isSDK: Bool

  init(_ entries: [JSON], isSDK: Bool, usualMethod: String?) {
    self.isSDK = isSDK
    streams = entries.map { Stream(json: $0, isSDK: isSDK, usualMethod: usualMethod) }
  }

  /// The indexes of those among `candidates` that go by this name. An id wins over other names.
  func streams(named name: String, among candidates: some Collection<Int>) -> [Int] {
    let byID: [Int] = candidates.filter { streams[$0].id == name }
    return byID.isEmpty ? candidates.filter { streams[$0].names.contains(name) } : byID
  }

  /// Applies each table's `metadata`, and returns the tables of each stream that is wanted, by its index.
  mutating func choose(for job: TableJob) throws(Failure) -> [Int: [TableJob]] {
    var chosen: [Int: [TableJob]] = [:]
    if job.takesEveryStream {
      for index in streams.indices where streams[index].isSupported { chosen[index] = [job] }
    } else {
      for table in job.roots { chosen[try index(of: table.streamName), default: []].append(table) }
    }
    guard !chosen.isEmpty else {
      throw Failure(
        .fetch, .config, "the tap offers no streams", hint: "check `config`, and what its user may see")
    }
    for (index, tables) in chosen.sorted(by: { $0.key < $1.key }) {
      try streams[index].apply(tables.flatMap(\.stream.metadata))
    }
    return chosen
  }

  /// As the tap is to get it.
  func selecting(_ chosen: Set<Int>) -> JSON {
    let entries: [JSON] = streams.indices.map { index in
      var stream: Stream = streams[index]
      stream.select(chosen.contains(index))
      if chosen.contains(index) { stream.assumeFullTable() }
      return stream.json
    }
    return JSON(["streams": entries])
  }

  private func index(of name: String) throws(Failure) -> Int {
    let found: [Int] = streams(named: name, among: streams.indices)
    if found.count == 1 { return found[0] }
    let ids: [String] = (found.isEmpty ? Array(streams.indices) : found).map { streams[$0].id }
    let near: String? = found.isEmpty ? ids.first { $0.hasSuffix("-" + name) } ?? ids.nearest(to: name) : nil
    throw Failure(
      .fetch, .config,
      "the tap has \(found.isEmpty ? "no stream" : "several streams named") `\(name.excerpt())`",
      hint: (found.isEmpty && !ids.isEmpty
        ? "if the source has dropped it, remove its table from the job; else " : "")
        + (near.map { "did you mean `stream: \($0.excerpt(100))`?" }
          ?? (ids.isEmpty
            ? "it offers none; check `config`"
            : "set `stream` to one of \(ids.map { $0.excerpt(100) }.listed())"))
    )
  }
}
