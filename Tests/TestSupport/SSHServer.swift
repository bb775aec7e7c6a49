import Model
import OS

/// OpenSSH's sshd on loopback, for this user, for as long as a test holds it.
package final class SSHServer {
  package let port: Int
  package let home: Project
  private var server: Child?

  package init() throws {
    port = try freePort()
    home = try Project()
    try home.write(
      "sshd_config",
      """
      ListenAddress 127.0.0.1:\(port)
      HostKey \(home.path("host"))
      AuthorizedKeysFile \(home.path("key.pub"))
      PidFile none
      StrictModes no
      UsePAM no
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      Subsystem sftp internal-sftp

      """)
    try home.write(
      "ssh_config",
      """
      HostName 127.0.0.1
      Port \(port)
      HostKeyAlias test
      IdentityFile \(home.path("key"))
      IdentitiesOnly yes
      UserKnownHostsFile \(home.path("known_hosts"))

      """)
    try home.write(
      "bin/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F \(home.path("ssh_config")) -l $(id -un) \"$@\"\n")
    try home.shell(
      """
      set -e; chmod +x bin/ssh; for key in host key; do ssh-keygen -q -t ed25519 -N '' -f $key; done
      echo "test $(cat host.pub)" > known_hosts; [ $(id -u) != 0 ] || mkdir -p /run/sshd
      """)
    server = try Child(["/usr/sbin/sshd", "-D", "-e", "-f", home.path("sshd_config")], folder: home.folder)
    try awaitListener(at: port)
  }

  deinit { server = nil }

  /// Has the project's `ssh` come here, whatever host and user it is given.
  package func serve(_ project: Project) {
    project.environment["PATH"] = home.path("bin") + ":" + project.environment["PATH", default: ""]
  }
}

extension Project {
  /// Runs a script in the repository `up`, which it makes if need be, and commits all that then differs.
  @discardableResult package func commit(_ script: String, in repository: String = "up") throws -> String {
    try shell(
      """
      set -e; export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=test
      [ -d \(repository) ] || git init -q -b main \(repository); cd \(repository)
      \(script)
      git add -A; git commit -q --allow-empty -m next; git rev-parse HEAD
      """
    ).trimmed
  }
}
