import HTTP
import Model
import Running

/// A source's address without the values that only let it in, so that its cursor outlives a rotated key.
///
/// Any other placeholder stays filled in: with another host or account it is another source, whose
/// older rows the cursor would skip.
struct LastingAddress {
  private(set) var text: String = ""

  /// Whether a part of it doesn't show in the source's name.
  private(set) var hasHiddenPart: Bool = false

  init(_ location: Template, parameters: [Setting], placeholders: Placeholders) throws(Failure) {
    try add(location, showsDates: true, placeholders: placeholders)
    for parameter in parameters {
      text += "&\(parameter.name)="
      try add(parameter.value, showsDates: false, placeholders: placeholders)
    }
  }

  /// Of the job's `env`, but for dates, which move on by themselves.
  init(ofVariablesIn run: RunContext) throws(Failure) {
    for variable in run.job.environment where !variable.name.namesOnlyCredential {
      var values: String = ""
      for part in variable.value.parts {
        switch part {
        case .literal, .date: break
        case .variable(let name), .file(let name):
          let value: String = try run.placeholders.value(of: part)
          if !name.namesOnlyCredential || value.urlScheme != nil { values += value.withUserOnly }
        }
      }
      if !values.isEmpty { text += "&\(variable.name)=\(values)" }
    }
  }

  private mutating func add(_ template: Template, showsDates: Bool, placeholders: Placeholders)
    throws(Failure)
  {
    for part in template.parts {
      let value: String = try placeholders.value(of: part)
      switch part {
      case .literal: break
      case .date: hasHiddenPart = hasHiddenPart || !showsDates
      case .variable(let name), .file(let name):
        let parameter =
          text.hasSuffix("=") ? String(text.reversed().prefix { $0 != "?" && $0 != "&" }.reversed()) : ""
        // A whole address may be kept in a secret's variable.
        if name.namesOnlyCredential || parameter.namesOnlyCredential, !value.isWebAddress { continue }
        hasHiddenPart = true
      }
      text += value
    }
  }
}
