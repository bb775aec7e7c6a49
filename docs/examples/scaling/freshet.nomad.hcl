# freshet in shards, on clients that have it installed and `raw_exec` enabled. From this folder:
#
#   nomad var put nomad/jobs/freshet DATABASE_URL=… API_TOKEN=… LISTEN_TOKEN=…
#   nomad job run freshet.nomad.hcl

variable "shards" {
  type    = number
  default = 3
}

variable "binary" {
  type    = string
  default = "/usr/bin/freshet"
}

job "freshet" {
  group "shard" {
    # Change it with -var shards=N. `nomad job scale` would leave the N of FRESHET_SHARD behind.
    count = var.shards

    network {
      port "http" {}
    }

    # The state folder outlasts a restart, and follows a shard to another client where Nomad can manage that.
    ephemeral_disk {
      sticky  = true
      migrate = true
      size    = 1000
    }

    restart {
      attempts = 5
      interval = "10m"
      delay    = "5s"
      mode     = "fail"
    }

    # Prometheus finds /metrics by this service, and sends LISTEN_TOKEN as a bearer token.
    service {
      name     = "freshet"
      provider = "nomad"
      port     = "http"

      check {
        type     = "http"
        path     = "/healthz"
        interval = "10s"
        timeout  = "5s"

        check_restart {
          limit = 6
          grace = "1m"
        }
      }
    }

    task "agent" {
      driver = "raw_exec"

      # Longer than `stop_grace`.
      kill_signal  = "SIGTERM"
      kill_timeout = "30s"

      config {
        command = var.binary
        args    = ["agent", "--json"]
      }

      env {
        FRESHET_CONFIG = "${NOMAD_TASK_DIR}/freshet.yaml"
        FRESHET_SHARD  = "${NOMAD_ALLOC_INDEX}/${var.shards}"
        STATE_FOLDER   = "${NOMAD_ALLOC_DIR}/data/state"
      }

      # Shards may share a client, so each listens at the port that Nomad gave it.
      template {
        destination     = "local/freshet.yaml"
        data            = replace(file("freshet.yaml"), "0.0.0.0:9464", "<% env `NOMAD_ADDR_http` | toJSON %>")
        left_delimiter  = "<%"
        right_delimiter = "%>"
      }

      template {
        destination = "secrets/env"
        env         = true
        perms       = "600"
        data        = <<-END
          {{ with nomadVar "nomad/jobs/freshet" }}{{ range .Tuples }}
          {{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}
        END
      }

      resources {
        cpu    = 200
        memory = 256
      }
    }
  }
}
