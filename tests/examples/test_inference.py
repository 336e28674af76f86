import pytest

from tests.examples.inference import check_predictions, run_example


@pytest.mark.long
def test_a_pool_of_actors_predicts_what_one_process_does(tmp_path):
    grid = "data,model,batch_size,concurrency,alone\ndata/images,data/resnet-50,5,2,yes\n"
    check_predictions(*run_example(tmp_path, grid=grid))
