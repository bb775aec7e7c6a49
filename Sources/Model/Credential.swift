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
}
