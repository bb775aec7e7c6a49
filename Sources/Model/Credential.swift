extension String {
  /// Whether a parameter or variable of this name is likely to hold a key, a token or a password.
  package var namesCredential: Bool {
    let name: String = lowercased().replacing("keyword", with: "").replacing("authoriz", with: "auth")
      .replacing("author", with: "")
    return [
      "key", "token", "secret", "pass", "pwd", "auth", "sig", "credential", "session", "cookie", "appid",
      "app_id", "jwt",
    ]
    .contains(where: name.contains)
  }

  /// Whether it can name nothing else: `api_key`, but not `project_key` or `assignee`.
  package var namesOnlyCredential: Bool {
    let name: String = lowercased().filter(\.isLetter)
    let keys: [String] = [
      "api", "access", "auth", "app", "secret", "private", "client", "consumer", "subscription", "license",
      "service",
      "registration",
    ].map { $0 + "key" }
    let others: [String] = [
      "token", "secret", "password", "passwd", "pwd", "signature", "credential", "credentials", "jwt", "auth",
      "appid",
    ]
    return ["key", "sig", "pass"].contains(name) || (keys + others).contains(where: name.hasSuffix)
  }

  /// The same for a tap's setting, which may be a list or a file of them, or a header: `auth_tokens`, `credentials_json`.
  package var namesSecretSetting: Bool {
    let name: String = lowercased().filter(\.isLetter)
    let stems: [String] = ["", "s", "json", "base", "data", "content", "string", "value"].filter(
      name.hasSuffix
    ).map {
      String(name.dropLast($0.count))
    }
    return name != "keys" && name != "keyvalue" && stems.contains(where: \.namesOnlyCredential)
      || name == "pat"
      || ["authorization", "cookie", "cookies", "passphrase"].contains(where: name.hasSuffix)
  }

  /// The values of `password=` and `Pwd=`, in a connection string or a URL's query.
  package var passwordValues: [String] {
    split { ";&? ".contains($0) }.compactMap { $0.cut(at: "=") }.filter { pair in
      !pair.after.isEmpty && ["password", "pwd"].contains(where: pair.before.lowercased().hasSuffix)
    }.map(\.after)
  }
}
