import CCurl
import Model

extension Response {
  /// The target of `rel="next"` in the `Link` headers (RFC 8288).
  package var nextLink: String? {
    headers.lazy.filter { $0.isNamed("Link") }.compactMap { LinkHeader.next(in: $0.value) }.first
  }

  /// `Last-Modified`, unless it is the second in which the reply was sent, and so could stay the same
  /// over another edit (RFC 9110, 8.8.2.2).
  package var settledDate: String? {
    guard let modified: String = self["Last-Modified"] else { return nil }
    return self["Date"].flatMap(Instant.init(httpDate:)).map { $0 == Instant(httpDate: modified) } == true
      ? nil : modified
  }

  /// The ETag, unless it is made of a date that isn't settled, as nginx's is.
  package var settledTag: String? {
    guard settledDate == nil, let modified: Instant = self["Last-Modified"].flatMap(Instant.init(httpDate:))
    else {
      return self["ETag"]
    }
    return self["ETag"].flatMap {
      $0.contains("\"\(String(modified.milliseconds / 1000, radix: 16))-") ? nil : $0
    }
  }

  /// How long the server wants no more requests for: by `Retry-After`, or because a rate limit is
  /// used up.
  package func orderedWait(now: Instant) -> TimeSpan? {
    if [403, 429, 503].contains(status), let ordered: TimeSpan = retryAfter(now: now) { return ordered }
    let prefix: String? = ["X-RateLimit-", "RateLimit-", "X-Rate-Limit-"].first {
      self[$0 + "Remaining"].flatMap(Double.init) == 0
    }
    let reset: String? = prefix.flatMap { self[$0 + "Reset-After"] ?? self[$0 + "Reset"] }
    return ([reset] + resetsOfSpentLimits).compactMap { wait($0, now: now) }.max()
  }

  package func retryAfter(now: Instant) -> TimeSpan? { wait(self["Retry-After"], now: now) }

  /// The IETF's drafts have `RateLimit: "a";r=0;t=50, "b";r=9;t=1`, and `limit=9, remaining=0, reset=50`.
  private var resetsOfSpentLimits: [String?] {
    func reset(in parameters: [String], remaining: String, reset: String) -> String? {
      let pairs: [(before: String, after: String)] = parameters.compactMap { $0.cut(at: "=") }
      guard pairs.contains(where: { $0.before == remaining && Int($0.after) == 0 }) else { return nil }
      return pairs.last { $0.before == reset }?.after
    }
    let items: [String] = list("RateLimit")
    return [reset(in: items, remaining: "remaining", reset: "reset")]
      + items.map { reset(in: $0.split(separator: ";").map(\.trimmed), remaining: "r", reset: "t") }
  }

  /// Times are measured against the server's own `Date`, so a wrong clock here does no harm.
  private func wait(_ text: String?, now: Instant) -> TimeSpan? {
    guard let text else { return nil }
    let serverNow: Instant = self["Date"].flatMap(Instant.init(httpDate:)) ?? now
    let span: TimeSpan?
    if let number: Double = Double(text), number.isFinite {
      // No delay is thirty years long, so a larger number is a time, in seconds or milliseconds.
      let seconds: Double = number > 1e12 ? number / 1000 : number
      span = TimeSpan(seconds: number < 1e9 ? number : seconds - Double(serverNow.milliseconds) / 1000)
    } else {
      span = (Instant(iso: text) ?? Instant(httpDate: text)).map { $0 - serverNow } ?? TimeSpan(parsing: text)
    }
    return span?.clamped(to: TimeSpan.zero...Embargo.longest)
  }
}

extension Instant {
  /// As in HTTP, mail and RSS: `Tue, 02 Jan 2024 03:04:05 GMT`.
  package init?(httpDate text: String) {
    guard text.contains(":"), text.contains(where: \.isLetter), case let seconds = curl_getdate(text, nil),
      (0..<1 << 40).contains(seconds)
    else { return nil }
    self.init(milliseconds: Int64(seconds) * 1000)
  }
}
