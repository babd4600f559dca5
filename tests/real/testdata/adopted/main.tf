# Values that were made elsewhere, and that a create would make up anew.

import {
  to = random_id.suffix
  id = "p-9hUg"
}

import {
  to = time_static.founded
  id = "2020-02-12T06:36:13Z"
}

resource "random_id" "suffix" {
  byte_length = 4
}

resource "time_static" "founded" {
  triggers = {} # As its import sets them; null would replace it.
}

resource "local_file" "notice" {
  filename = "${path.module}/notice.txt"
  content  = "${random_id.suffix.hex} since ${time_static.founded.year}"
}

output "notice" { value = local_file.notice.content }
