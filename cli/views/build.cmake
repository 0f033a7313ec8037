pmctap_embed(cli/report/style.inc views/page/style.css)
pmctap_embed(cli/report/scripts.inc views/page/elements.js views/page/tables.js views/page/charts.js
             views/page/timeline.js views/page/main.js)
