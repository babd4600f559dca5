# A bucket, and a role that may read it. The role's name is made up at each create, so a second create would duplicate it.

resource "aws_s3_bucket" "assets" {
  bucket = "shop-assets"
}

resource "aws_iam_role" "reader" {
  name_prefix = "reader-"
  description = "Reads ${aws_s3_bucket.assets.id}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "read" {
  name = "read"
  role = aws_iam_role.reader.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "${aws_s3_bucket.assets.arn}/*" }]
  })
}
