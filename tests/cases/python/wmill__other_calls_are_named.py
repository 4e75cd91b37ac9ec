from wmill import S3Object, load_s3_file


def main(file: S3Object):
    return load_s3_file(file)
