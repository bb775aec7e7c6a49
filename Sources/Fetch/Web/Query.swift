import HTTP
import Model

/// What differs from one of a job's requests to the next.
package struct Query: Equatable, Sendable {
  package var url: URL
  package var document: JSON?
  package var keepsEncoding: Bool = false

  /// Whether it is a GET with no body, whatever the job's method: for a link in what a 303 led to.
  var isPlainGet: Bool = false

  package init(url: URL, document: JSON? = nil, isPlainGet: Bool = false) {
    self.url = url
    self.document = document
    self.isPlainGet = isPlainGet
  }

  package func setting(_ placement: Placement, to value: JSON) -> Query {
    var query: Query = self
    switch placement {
    case .query(let name): query.url = url.setting([(name, value.scalarText ?? value.text)])
    case .body(let path): query.document = (document ?? .null).setting(path, to: value)
    }
    return query
  }
}
