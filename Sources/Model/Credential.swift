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
}
