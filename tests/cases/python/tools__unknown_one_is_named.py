def main():
    return tools.absent.sync()
