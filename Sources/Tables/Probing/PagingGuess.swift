import Fetch
import HTTP
import Model

/// Guesses how a source is paged. A parameter's name counts as sure only once a request with it has
/// brought other records.
struct PagingGuess {
  let sample: Sample
  let answer: WebFetch.Result
  let key: String?

  /// Asks for a page with this parameter, and returns its first record; nil if it has none.
  let firstRecord: (_ parameter: String, _ value: JSON) -> [String]?

  /// A server that says nothing of its pages may still cut a list at such a size.
  private static let pageSizes: Set<Int> = [10, 20, 25, 30, 50, 100, 200, 250, 500, 1000]

  /// Nil if the reply seems to be all that there is.
  func guess() throws -> Survey.Guess? {
    func guess(_ rule: JSON, isSure: Bool = true, _ reason: String) -> Survey.Guess {
      Survey.Guess(key: "pages", value: rule, isSure: isSure, reason: reason)
    }
    if answer.response.nextLink != nil { return guess(JSON(["by": "link"]), "the reply has a Link header") }
    let count: Int = sample.rows.count
    let signs = PagingSigns(
      envelope: sample.reading.envelope, headers: answer.response.headers,
      records: sample.reading.shape?.records, url: answer.url)
    let ways: [PagingSigns.Way] = signs.ways(records: count, last: try key.flatMap(sample.lastValue))
    if ways[0].second == nil { return guess(ways[0].rule, "the reply has a next URL") }
    let evidence: PagingSigns.Sign? = signs.evidenceOfMore(
      pages: 1, records: count, isLastPageEmpty: count == 0)
    guard evidence != nil || PagingGuess.pageSizes.contains(count) else { return nil }
    let own: [String]? = try sample.firstRows(1).first
    for way in ways where evidence != nil || ["page", "offset"].contains(way.rule["param"].string) {
      if let rule: JSON = confirm(way, after: own) {
        return guess(rule, "confirmed by fetching a second page")
      }
    }
    return evidence.map {
      guess(
        ways[0].rule, isSure: false, "\($0.words), so there seem to be more pages; check the API's manual")
    }
  }

  private func confirm(_ way: PagingSigns.Way, after own: [String]?) -> JSON? {
    let parameter: String = way.rule["param"].string ?? ""
    func leadsOn(_ value: JSON) -> Bool { firstRecord(parameter, value).map { $0 != own } ?? false }
    switch way.rule["by"].string {
    case "number":
      // Counting from the wrong number would leave the first page out, or read it twice.
      guard
        let start: Int = [1, 0].first(where: {
          leadsOn(($0 + 1).json) && firstRecord(parameter, $0.json) == own
        })
      else { return nil }
      let members: [JSON.Member] = way.rule.members.filter { $0.name != "start" }
      return .object(members + (start == 0 ? JSON(["start": 0]).members : []))
    case "offset":
      return way.second.map(leadsOn) == true && firstRecord(parameter, 0.json) == own ? way.rule : nil
    default: return way.second.map(leadsOn) == true ? way.rule : nil
    }
  }
}
