"""`hyptool bh`"""

from hyptool.cli.commands.adjust import with_method
from hyptool.cli.options import command_app

HELP = """Keep the false discovery rate, by Benjamini-Hochberg.

Short for adjust --method bh. Each FILE is a table with p-values, by default stdin. Together they form one
family.

Writes the table as it came, with p_adjusted and reject added, and a summary on stderr.
"""

EXAMPLES = """\b
Examples:
  hyptool bh results.csv -o adjusted.csv
  hyptool bh results.csv --by tissue --alpha 10% --only-rejected
  hyptool pvalue --input z.csv --null 'normal(0, 1)' --tail two | hyptool bh
  hyptool bh chr*.tsv.gz --output-dir out --max-memory 4GB
"""

app = command_app()
app.command(help=HELP, epilog=EXAMPLES)(with_method("bh"))
