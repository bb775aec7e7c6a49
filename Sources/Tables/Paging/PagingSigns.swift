import HTTP
import Model

/// All that one reply says about other pages, around its records and in its headers.
struct PagingSigns {
  struct Sign {
    /// A path, or a header's name.
    let place: String
    let name: PagingName
    let role: PagingName.Role
    let value: JSON
    var isHeader: Bool = false

    var words: String {
      "`\(place.excerpt())` is \(role == .next || role == .token ? "set" : value.scalarText ?? "")"
    }
  }

  /// A value for `pages`, and what to send as its parameter to get the second page.
  struct Way {
    let rule: JSON
    var second: JSON?
  }

  private var signs: [Sign] = []
  private let url: URL

  /// `records` is their path.
  init(envelope: [String: JSON], headers: [Header], records: String?, url: URL) {
    self.url = url
    let listName = String(records?.split(separator: ".").last ?? "")
    for (path, value) in envelope.sorted(by: { ($0.key.count, $0.key) < ($1.key.count, $1.key) }) {
      guard let name = PagingName(String(path.split(separator: ".").last ?? ""), listName: listName) else {
        continue
      }
      let part: JSON.Member? = [
        "href", "url", "uri", "link", "after", "cursor", "offset", "token", "page", "value",
      ].lazy
        .compactMap { wanted in value.members.first { $0.name == wanted } }.first
      add(part?.value ?? value, named: name, at: part.map { "\(path).\($0.name)" } ?? path)
      if name.words == ["rel"], value.string == "next", case let target = path.dropLast(3) + "href",
        let link: JSON = envelope[String(target)], let next = PagingName("next")
      {
        add(link, named: next, at: String(target))
      }
    }
    for header in headers {
      let range: String? =
        header.isNamed("Content-Range") && !header.value.hasPrefix("bytes")
        ? header.value.cut(at: "/")?.after : nil
      guard let name = PagingName(range == nil ? header.name : "total") else { continue }
      add(.string(range ?? header.value), named: name, at: header.name, isHeader: true)
    }
  }

  private mutating func add(_ value: JSON, named name: PagingName, at place: String, isHeader: Bool = false) {
    guard let role: PagingName.Role = name.role(of: value) else { return }
    signs.append(Sign(place: place, name: name, role: role, value: value, isHeader: isHeader))
  }

  /// Why there seems to be more than the pages and records so far, if there does.
  /// A total inside a lone record may count anything.
  func evidenceOfMore(
    pages: Int, records: Int, isLastPageEmpty: Bool, trustsTotals: Bool = true, isOneRecord: Bool = false
  ) -> Sign? {
    if let flag: Sign = signs.first(where: { $0.role == ($0.value.isTruthy ? .more : .last) }),
      !isLastPageEmpty || flag.role == .more
    {
      return flag
    }
    // To some servers, `page_count` is that of the records on this page.
    let pageCount: Sign? = first(.pageCount) { $0.value.count != records || !$0.name.has(any: ["count"]) }
    if let pageCount, pageCount.value.count ?? 0 > pages { return pageCount }
    let isDenied: Bool =
      pageCount != nil || first(.last) != nil || first(.more) { $0.name.has(any: ["more", "next"]) } != nil
    guard !isDenied else { return nil }
    let total: Sign? = total(above: records).flatMap {
      trustsTotals && ($0.isHeader || !isOneRecord) ? $0 : nil
    }
    guard !isLastPageEmpty else { return total }
    let isAllHere: Bool = pages > 1 || first(.total) { $0.name.has(any: ["total"]) } != nil
    return token(.next) ?? total ?? (isAllHere ? nil : token(.token) ?? size(filledBy: records))
  }

  var hasTotal: Bool { first(.total) != nil }

  /// A page that says which it is, and is full. Beside a limit, `size` is that of what was sent.
  private func size(filledBy records: Int) -> Sign? {
    let size: Sign? = first(.size) { $0.name.words != ["size"] } ?? first(.page).flatMap { _ in first(.size) }
    return (first(.page) ?? first(.offset)) != nil && size?.value.count == records ? size : nil
  }

  /// The ways in which the source may be paged, the likeliest first. `last` is the key of the reply's
  /// last record; `hasBody` says that the request is JSON.
  func ways(records: Int, last: JSON.Member? = nil, hasBody: Bool = false) -> [Way] {
    let next: Sign? = token(.next) ?? token(.token)
    if let link: Sign = first(
      .next, where: { !$0.isHeader && $0.value.string.map { Pager.isAddress($0, beside: url) } == true })
    {
      return [Way(rule: JSON(["by": "url", "path": link.place]))]
    }
    // Only a flag that is known to be on every page can be required there.
    let more: Sign? = first(.more) { !$0.isHeader && $0.name.has(any: ["more", "next"]) }
    let total: Sign? = total(above: records).flatMap { $0.isHeader ? nil : $0 }
    let stops: [JSON.Member] = [("more", more), ("done", first(.last) { !$0.isHeader }), ("total", total)]
      .compactMap {
        key, sign in sign.map { JSON.Member(key, $0.place.json) }
      }
    func ways(_ rule: JSON, _ parameters: [String], _ second: JSON) -> [Way] {
      parameters.map { parameter in
        let placed: JSON = rule.adding(["param": parameter]).adding(hasBody ? ["in": "body"] : [:])
        return Way(rule: .object(placed.members + stops), second: second)
      }
    }
    let byToken: [Way] =
      next.map { sign in
        let rule = JSON(
          sign.isHeader ? ["by": "token", "header": sign.place] : ["by": "token", "path": sign.place])
        let isGraphQL: Bool = sign.name.words == ["end", "cursor"]
        return ways(
          rule, isGraphQL ? [hasBody ? "variables.after" : "after"] : PagingSigns.parameters(for: sign),
          sign.value)
      } ?? []
    let byLast: [Way] =
      last.flatMap { last in
        more.map { _ in
          ways(JSON(["by": "last", "path": last.name]), ["starting_after", "after"], last.value)
        }
      } ?? []
    let start: Int = first(.page).map { $0.value.count == 0 ? 0 : 1 } ?? (first(.last) == nil ? 1 : 0)
    let byNumber: [Way] = ways(
      JSON(["by": "number"]).adding(start == 0 ? ["start": 0] : [:]), ["page", "pageNumber", "page_number"],
      (start + 1).json)
    let isArcGIS: Bool = first(.more) { $0.name.has(any: ["transfer"]) } != nil
    let byOffset: [Way] = ways(
      JSON(["by": "offset"]),
      isArcGIS ? ["resultOffset"] : ["offset", "skip", "start", "startAt", "$skip", "$offset"], records.json)
    let isNumbered: Bool = signs.contains { [.pageCount, .page, .last].contains($0.role) || $0.isHeader }
    return byToken + byLast + (isNumbered ? byNumber + byOffset : byOffset + byNumber)
  }

  private func first(_ role: PagingName.Role, where isWanted: (Sign) -> Bool = { _ in true }) -> Sign? {
    signs.first { $0.role == role && isWanted($0) }
  }

  func total(above records: Int) -> Sign? { first(.total) { $0.value.count ?? 0 > records } }

  /// Some servers end with 0 or -1, and some echo what they were sent.
  private func token(_ role: PagingName.Role) -> Sign? {
    first(role) { sign in
      sign.value.isToken && !["0", "-1", "null"].contains(sign.value.scalarText)
        && !(role == .token && url.text.contains("=" + (sign.value.scalarText ?? "").percentEncoded))
    }
  }

  /// `nextPageToken` is sent as `pageToken`, `next_cursor` as `cursor`, and so on.
  private static func parameters(for sign: Sign) -> [String] {
    let own = String(
      sign.isHeader
        ? sign.place.lowercased().trimmingPrefix("x-") : sign.place.split(separator: ".").last ?? "")
    let stem: Substring =
      own.lowercased().hasPrefix("next") ? own.dropFirst(4).drop { $0 == "_" || $0 == "-" } : own[...]
    var seen: Set<String> = ["", "next"]
    let usual: String = stem.prefix(1).lowercased() + stem.dropFirst()
    // A page's number is sent as `page`, but a token seldom is.
    if usual == "page", sign.value.count == nil { return ["cursor", "page", own, "page_token", "after"] }
    return [
      stem == "ContinuationToken" ? "continuation-token" : usual, usual, own,
      sign.value.count == 2 ? "page" : "", "cursor",
      "_next", "page_token",
      "pagination_token", "after",
    ].filter { seen.insert($0).inserted } + ["next"]
  }
}
