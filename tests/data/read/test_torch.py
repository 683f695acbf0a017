import numpy as np
import pytest

import aebound
from aebound import Autoencoder, InputError, read_data
from aebound.data.read.objects.loaders import IN_OWN_ORDER

pytestmark = pytest.mark.torch
ROWS = np.random.default_rng(0).random((203, 6), np.float32)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def data(torch):
    return torch.utils.data


@pytest.fixture
def pairs(torch, data):
    return data.TensorDataset(torch.tensor(ROWS), torch.arange(len(ROWS)))


@pytest.fixture(scope="module")
def model():
    return Autoencoder(2, network="pca").fit(ROWS)


def test_tensors_of_any_kind_are_rows(torch, model):
    tensor = torch.tensor(ROWS, requires_grad=True)
    for same in (tensor * 1, tensor.T.contiguous().T, tensor.to_sparse(), list(tensor), tensor.split(50)):
        assert np.array_equal(model.transform(same), model.transform(ROWS))
    for dtype in (torch.bfloat16, torch.float16, torch.float8_e4m3fn):
        assert np.array_equal(read_data(tensor.to(dtype)).values, tensor.detach().to(dtype).float())
    assert model.inverse_transform(tensor[:, :2]).shape == ROWS.shape
    assert aebound.estimate_entropy(tensor) == aebound.estimate_entropy(ROWS)
    assert aebound.evaluate.reconstruction_error(tensor, ROWS) == 0


def test_a_tensor_on_another_device_is_fetched(torch):
    class Remote(torch.Tensor):
        def cpu(self):
            return self.as_subclass(torch.Tensor)

        def numpy(self, **options):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")

    assert np.array_equal(read_data(torch.tensor(ROWS).as_subclass(Remote)).values, ROWS)


def test_a_tensor_without_values_or_too_large_is_refused(torch):
    with pytest.raises(InputError, match="meta device"):
        read_data(torch.empty(5, 3, device="meta"))
    with pytest.raises(InputError, match="GiB"):
        read_data(torch.zeros(1, 100).expand(10**12, 100))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
def test_a_loader_gives_every_row_in_its_dataset_s_order(data, pairs, model, shuffle, drop_last):
    loader = data.DataLoader(pairs, 32, shuffle=shuffle, drop_last=drop_last)
    assert np.array_equal(model.transform(loader), model.transform(ROWS))
    assert read_data(loader).notes == (IN_OWN_ORDER,) * shuffle


def test_the_sampler_and_the_collating_function_are_obeyed(torch, data, pairs, model):
    def loader(sampler):
        return data.DataLoader(pairs, 4, sampler=sampler)

    assert np.array_equal(read_data(loader([9, 2, 5, 7, 1])).values, ROWS[[9, 2, 5, 7, 1]])
    part = loader(data.SubsetRandomSampler(range(150, 50, -1)))
    assert np.array_equal(read_data(part).values, ROWS[51:151])
    with pytest.raises(InputError, match="could not be matched"):
        model.transform(part)
    assert np.array_equal(read_data(loader(data.DistributedSampler(pairs, 1, 0))).values, ROWS)
    with pytest.raises(InputError, match=r"loader\.dataset"):
        read_data(loader(data.WeightedRandomSampler(np.ones(203), 203)))
    doubled = data.DataLoader(pairs, 8, True, collate_fn=lambda b: {"x": 2 * data.default_collate(b)[0]})
    assert np.array_equal(read_data(doubled).values, 2 * ROWS)
    assert np.array_equal(
        read_data(data.DataLoader(pairs, batch_sampler=[[3, 1], [0]])).values, ROWS[[3, 1, 0]]
    )


def test_a_dataset_gives_single_rows(torch, data):
    images = torch.rand(5, 3, 8, 8)
    for source in (data.TensorDataset(images), data.DataLoader(images, 1)):
        assert read_data(source).feature_shape == (3, 8, 8)


def test_a_huge_loader_is_refused_before_it_is_shuffled(data):
    class Huge(data.Dataset):
        def __len__(self):
            return 10**12

        def __getitem__(self, index):
            return ROWS[0]

    with pytest.raises(InputError, match="GiB"):
        read_data(data.DataLoader(Huge(), 32, shuffle=True))


def test_the_ladder_experiment_runs(torch, tmp_path):
    from experiments.own.torch_ladder import compare

    result = compare("digits", None, 0, quick=True)
    assert (
        result["ladder"][32] == pytest.approx(result["alone"][32])
        and result["ladder"][1] > result["ladder"][16]
    )
