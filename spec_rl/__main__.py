from spec_rl.cli import cli, process

if __name__ == "__main__":
    process.run(cli)
