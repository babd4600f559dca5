# A package that exists only where it was planned, and differs in every plan.

terraform {
  required_providers {
    localcloud = { source = "holdfast.dev/local/localcloud" }
  }
}

data "external" "build" {
  program = ["sh", "${path.module}/build.sh"]
}

data "archive_file" "package" {
  type        = "zip"
  source_dir  = data.external.build.result.folder
  output_path = "${path.module}/builds/package.zip"
}

resource "null_resource" "release" {
  triggers = { build = data.external.build.result.id, planned = plantimestamp() }
}

# The dependency puts off this read until the apply, as a provider puts off an upload.
data "local_file" "upload" {
  filename   = data.archive_file.package.output_path
  depends_on = [null_resource.release]
}

resource "localcloud_thing" "package" {
  name  = "package"
  value = data.local_file.upload.content_base64
}
