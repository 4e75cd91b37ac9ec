from wmill import S3Object, sign_s3_object


def main(file: S3Object):
    return sign_s3_object(file)
