steps:
  - name: prepare
    params: {suffix: end}
    run: for text in texts/*.txt; do (cat $text; echo {suffix}) >{out}/$(basename $text); done
  - name: count
    needs: prepare
    foreach: "{prepare}/*.txt"
    run: wc -l <{file} >{out}/lines
  - name: tune
    needs: count
    sweep: grid.csv
    trainer: steps.py:train
  - name: keep
    needs: tune
    function: steps.py:keep
