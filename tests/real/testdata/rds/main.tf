# A database that was made by hand. Its latest_restorable_time moves by itself, so no two plans read the same.

variable "class" { type = string }

# Off for the import, which would otherwise be an update too, and the provider waits over a minute after each.
variable "apply_immediately" { default = false }

variable "password" {
  type      = string
  default   = null
  sensitive = true
}

import {
  to = aws_db_instance.orders
  id = "orders"
}

resource "aws_db_instance" "orders" {
  identifier              = "orders"
  engine                  = "postgres"
  instance_class          = var.class
  allocated_storage       = 20
  username                = "app"
  password                = var.password
  backup_retention_period = 7
  skip_final_snapshot     = true
  apply_immediately       = var.apply_immediately
}
