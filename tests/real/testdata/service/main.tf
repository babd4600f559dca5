# A service whose name, password and certificate exist only in the state, and reach the local cloud.

terraform {
  required_providers {
    localcloud = { source = "holdfast.dev/local/localcloud" }
  }
}

resource "random_pet" "name" {}

resource "random_password" "admin" {
  length  = 24
  special = false
}

resource "tls_private_key" "server" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "server" {
  private_key_pem       = tls_private_key.server.private_key_pem
  validity_period_hours = 24
  allowed_uses          = ["server_auth"]
  dns_names             = ["${random_pet.name.id}.example.com"]
}

resource "time_static" "created" {}

resource "localcloud_thing" "account" {
  name  = "account"
  value = random_password.admin.result
}

resource "localcloud_thing" "server" {
  name       = "server"
  value      = tls_self_signed_cert.server.cert_pem
  depends_on = [localcloud_thing.account, time_static.created]
}

output "name" { value = random_pet.name.id }
output "created" { value = time_static.created.rfc3339 }

output "password" {
  value     = random_password.admin.result
  sensitive = true
}

output "key" {
  value     = tls_private_key.server.private_key_pem
  sensitive = true
}
