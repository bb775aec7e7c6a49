import Model

/// Keeps each field in one form, whichever of its elements have attributes.
///
/// A field is an object if all its elements have attributes in the first reply that holds any. Otherwise
/// it is text. One element without attributes settles that at once, so the reply is read ahead only
/// where a new field starts with attributes.
final class XMLForms {
  private(set) var chosen: [String: Shape.Form]
  private let readAhead: ((XMLForms) throws -> Void)?
  private var foundAsText: Set<String>?

  /// `readAhead` must show every field of the reply to the forms that it is given.
  init(known: [String: Shape.Form], readAhead: ((XMLForms) throws -> Void)?) {
    chosen = known
    self.readAhead = readAhead
  }

  /// Nil for a value that is stored the same way in either.
  func form(of value: XMLValue, at path: String) throws -> Shape.Form? {
    switch value {
    case .bare(let text?) where !text.utf8.allSatisfy(\.isSpace):
      if chosen[path] == nil { try choose(.text, at: path) }
    case .attributed:
      // While reading ahead, only the fields that turn out to be text are of interest.
      guard chosen[path] == nil, readAhead != nil else { break }
      try choose(try textFields().contains(path) ? .text : .object, at: path)
    case .bare, .group, .list: return nil
    }
    return chosen[path]
  }

  private func textFields() throws -> Set<String> {
    if let foundAsText { return foundAsText }
    let survey = XMLForms(known: chosen, readAhead: nil)
    try readAhead?(survey)
    let found = Set(survey.chosen.filter { $0.value == .text }.keys)
    foundAsText = found
    return found
  }

  private func choose(_ form: Shape.Form, at path: String) throws(FormatError) {
    guard chosen.count < Limits.columns * 2 else { throw FormatError.tooManyColumns }
    chosen[path] = form
  }
}
